def test_the_demo_passes_and_says_that_it_is_scripted(gate):
    done = gate("demo")
    assert done.code == 0, done.output
    assert "scripted" in done.report("summary.md")


def test_the_broken_demo_fails_and_shows_why(gate):
    done = gate("demo", "--broken")
    assert done.code == 1
    assert done.statuses["order"] == "failed"
    for shown in ("expected: Order status", "actual: Fallback", "sent: Where is my order?", "nursery.yaml:"):
        assert shown in done.stdout
