from tests.backends.standins import responses


def start(serve):
    return responses.start(serve, keeps=False, stream=True)
