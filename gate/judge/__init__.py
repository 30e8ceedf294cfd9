"""The `outcome` and `grounded` checks: a model behind an OpenAI-compatible endpoint rates what the agent said."""

from gate.judge.rate import Judge

__all__ = ["Judge"]
