"""What the package raises."""


class RootwardError(Exception):
    """A call has no result. The message gives the cause and the remedy."""


class InputError(RootwardError, ValueError):
    """The data or the keywords are at fault."""

    keyword: str | None
    """The one at fault, or else the first that the remedy names."""

    def __init__(self, message: str, keyword: str | None = None) -> None:
        super().__init__(message)
        self.keyword = keyword


class ConvergenceWarning(UserWarning):
    """A result has not converged, so its numbers are not to be relied on."""
