"""`python -m training.runs.launch.rendezvous ...` is torchrun, listening on one address alone.

Its store has no password, and would listen on every interface, whatever --master-addr says.
"""

import socket

from torch.distributed import TCPStore, run

if __name__ == "__main__":
    options = run.parse_args(None)
    if options.node_rank == 0:
        host, port = options.master_addr, options.master_port
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
        # While this one lives, torchrun's own store on that port shares its server.
        store = TCPStore(
            host,
            port,
            is_master=True,
            wait_for_workers=False,
            multi_tenant=True,
            master_listen_fd=listener.detach(),
        )
    run.run(options)
