import queue
import time
from concurrent.futures import ThreadPoolExecutor

from hub.celery import app


def test_a_reader_never_gets_half_a_message():
    count, bulk = 300, "x" * 200_000

    def send():
        with app.connection_for_write() as connection, connection.SimpleQueue("race") as line:
            for number in range(count):
                line.put([number, bulk])

    received, deadline = [], time.monotonic() + 60
    with app.connection_for_read() as connection, connection.SimpleQueue("race", True) as line:
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(send)
            while len(received) < count and time.monotonic() < deadline:
                try:
                    received.append(line.get_nowait().payload[0])
                except queue.Empty:
                    continue
        sending.result()
    assert sorted(received) == list(range(count))
