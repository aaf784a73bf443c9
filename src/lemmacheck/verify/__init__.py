"""Second opinions on what the judge found."""
