from anonymizer.cli.command import app

app(prog_name="anonymize")
