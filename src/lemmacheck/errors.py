"""What lemmacheck raises."""


class ClaimError(Exception):
    """A claim is malformed, or says something that lemmacheck cannot follow faithfully."""


class TooLarge(ClaimError):
    """A claim passes one of the limits, at least at the sizes that were asked for."""
