"""A user who reacts to what the agent says."""

import gate


@gate.user
def haggler(conversation, start):
    """Asks for 10 points less each time, until the agent agrees."""
    if "Agreed" in conversation.reply:
        return None
    return f"I want {start - 10 * len(conversation.turns)}% off"
