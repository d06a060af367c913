"""This program's name and version. Asking the installed package would slow every start."""

NAME = "evidential-anonymizer"
VERSION = "0.3.0"
