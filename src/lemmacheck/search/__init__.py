"""Looking for a witness. Whatever is found here is a hint, until the judge has ruled on it."""
