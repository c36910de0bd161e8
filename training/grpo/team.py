"""The processes that torchrun or accelerate started. The first leads, and may be the only one."""

from collections.abc import Iterable
from datetime import timedelta
from typing import TypeVar

import msgspec
import torch
from torch import distributed

Message = TypeVar("Message")

LEADER = 0
# The others wait while the leader plays or evaluates. One that dies is noticed at once.
PATIENCE = timedelta(days=30)


class Team:
    def __init__(self) -> None:
        several = distributed.is_available() and distributed.is_initialized()
        self.size = distributed.get_world_size() if several else 1
        self.rank = distributed.get_rank() if several else LEADER
        # Messages go over the CPU, since a GPU that waits for one spins, and soon times out.
        self._line = distributed.new_group(backend="gloo", timeout=PATIENCE) if several else None

    def send(self, rank: int, message: object) -> None:
        """As MessagePack. PyTorch's own way is pickle, and the port asks for no password."""
        data = torch.frombuffer(bytearray(msgspec.msgpack.encode(message)), dtype=torch.uint8)
        distributed.send(torch.tensor([len(data)]), rank, self._line)
        distributed.send(data, rank, self._line)

    def receive(self, rank: int, shape: type[Message]) -> Message:
        size = torch.tensor([0])
        distributed.recv(size, rank, self._line)
        data = bytearray(int(size))
        distributed.recv(torch.frombuffer(data, dtype=torch.uint8), rank, self._line)
        return msgspec.msgpack.decode(data, type=shape)

    @property
    def joined(self) -> bool:
        return self._line is not None

    @property
    def followers(self) -> range:
        return range(LEADER + 1, self.size)

    def copy_from_leader(self, weights: Iterable[torch.Tensor]) -> None:
        for weight in weights if self.followers else ():
            distributed.broadcast(weight.data, LEADER)

    def add_up_at_leader(self, gradients: Iterable[torch.Tensor]) -> None:
        for gradient in gradients if self.followers else ():
            distributed.reduce(gradient, LEADER)

    def part(self) -> None:
        if self.joined:
            self._line = None
            distributed.destroy_process_group()
