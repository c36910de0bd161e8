# The image that every part of a hub runs. docs/compose.md says how it has been tested.

# Environments are built for this Python too, so changing its minor version affects them.
ARG BASE=python:3.11.16-slim-bookworm

FROM ${BASE} AS wheel
WORKDIR /source
COPY . .
RUN python -m pip wheel --no-deps --wheel-dir /wheel . \
    && python -c "import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)['project']['dependencies'], sep='\n')" \
        < pyproject.toml > /requirements.txt

FROM ${BASE} AS hub
# git is for environments that depend on a repository.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git \
    && rm -rf /var/lib/apt/lists/*

# Sandboxes see /usr, so the hub's own packages stay out of it.
RUN python -m venv /opt/rollyard
# The base has no bytecode, and with a read-only root every process would compile its own.
RUN python -m compileall -q -j 0 -x '/tests?/' /usr/local/lib
ENV PATH=/opt/rollyard/bin:$PATH
# The dependencies come first, so that a change to the source does not install them again.
COPY --from=wheel /requirements.txt /tmp/
RUN pip install --no-cache-dir --requirement /tmp/requirements.txt
COPY --from=wheel /wheel /tmp/wheel
RUN pip install --no-cache-dir --no-deps /tmp/wheel/*.whl

# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 10001 --home-dir /data --no-create-home rollyard \
    && install --directory --owner rollyard --mode 700 /data \
    && install --directory --owner rollyard /secrets/hub /secrets/postgres /secrets/redis /secrets/s3
USER 10001
WORKDIR /data
VOLUME /data

# The container's loopback is out of anyone's reach. Publish the port on the host's instead.
ENV ROLLYARD_DATA=/data ROLLYARD_HOST=0.0.0.0 PYTHONUNBUFFERED=1
# Named, so that a node refuses to start rather than run authors' code beside its passwords.
ENV ROLLYARD_SANDBOX=bubblewrap
EXPOSE 8000
CMD ["rollyard", "up"]

# A worker that trains on NVIDIA GPUs. The wheels bring CUDA, and the host brings the driver.
FROM hub AS gpu
USER root
# Triton compiles its launchers as it runs.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ \
    && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir "$(ls /tmp/wheel/*.whl)[train]"
# vLLM pins its own PyTorch and transformers.
RUN python -m venv /opt/vllm && /opt/vllm/bin/pip install --no-cache-dir vllm==0.31.0
RUN install --directory --owner rollyard /models
USER 10001
ENV ROLLYARD_VLLM_PYTHON=/opt/vllm/bin/python HF_HOME=/models

# What a build that names no target gives. The legacy builder makes every earlier stage on its
# way here, so without BuildKit pass `--target hub`, as Compose does.
FROM hub
