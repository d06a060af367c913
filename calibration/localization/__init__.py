"""What localization errors cost a later task (Rodriguez et al., ICIP 2004)."""
