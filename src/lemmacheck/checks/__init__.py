"""`check`, `audit` and `sharpen`, which put the search, the proofs and the judge together into results."""
