"""What a user writes: claims, domains, points, and words such as `assume` and `root`."""
