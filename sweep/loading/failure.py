"""A trial's failure that explains itself, where a traceback of the product would not."""


class TrialFailure(Exception):
    def __init__(self, error: str, details: str, cause: str) -> None:
        """`error` is one line. Trials that failed alike share a `cause`."""
        super().__init__(error)
        self.details = details
        self.cause = cause
