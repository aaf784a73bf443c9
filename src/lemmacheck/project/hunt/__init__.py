"""Long searches on many processes or machines, which lose nothing that they have found."""
