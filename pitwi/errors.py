"""Errors whose message is meant for the user."""


class PitwiError(Exception):
    """Bad input or a fault outside the program. Commands print the message as one line."""


class BadPicture(PitwiError):
    """A picture that cannot be loaded. The message names it."""


class ModelError(PitwiError):
    """The model cannot be used any further: a bad key, an exhausted quota, or retries used up."""


class CapReached(PitwiError):
    """The cap on calls or tokens has been reached."""


class BadReply(PitwiError):
    """One reply was empty, cut off, refused or unparseable."""


class IdleSetting(PitwiError):
    """A setting that would do nothing beside the others. A sweep leaves it out of a job, if another job uses it."""

    def __init__(self, key: str, reason: str) -> None:
        super().__init__(key, reason)
        self.key, self.reason = key, reason

    def __str__(self) -> str:
        return f"{self.key} would do nothing: {self.reason}"
