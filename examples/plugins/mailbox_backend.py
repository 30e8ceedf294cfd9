"""A backend for an agent that takes e-mail. `deliver` stands for your own transport."""

from email.message import EmailMessage

import shop

import gate


class MailboxSettings(gate.TargetSettings, kw_only=True):
    subject: str = "Question"


@gate.backend("mailbox")
class Mailbox(gate.Backend, gate.PlaysTurns):
    Settings = MailboxSettings

    @classmethod
    def traits(cls, settings):
        return gate.Traits(frozenset({"turns", "tools"}))

    def sandbox_proof(self, call):
        return gate.Proof("sandbox", "the mail never leaves this process")

    def open(self, opening, call):
        return {"sender": opening.user or "guest"}

    def send(self, handle, turn, call):
        mail = EmailMessage()
        mail["From"], mail["Subject"] = f"{handle['sender']}@example.com", self.settings.subject
        mail.set_content(turn.say)
        answer = call.wait_for(lambda: deliver(mail))
        return gate.Reply(answer["reply"], steps=[gate.Step("tool", **tool) for tool in answer["tools"]])


def deliver(mail):
    return shop.reply(mail.get_content(), None)
