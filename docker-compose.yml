# A hub on PostgreSQL, Redis and S3. docs/compose.md is its manual. Settings go in .env.
name: rollyard

x-locked-down: &locked-down
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [backing]
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

x-health: &health
  interval: 10s
  timeout: 20s
  retries: 6
  start_period: 2m

x-node: &node
  <<: *locked-down
  build: &hub-image {context: ., target: hub}
  init: true
  stop_grace_period: 30s
  tmpfs: [/tmp]
  volumes:
    - /data # Unnamed, so that each replica has a folder of its own.
    - hub-secrets:/run/secrets:ro
  env_file:
    - {path: .env, required: false}
  environment:
    # In .env these two say where the port is published.
    ROLLYARD_HOST: 0.0.0.0
    ROLLYARD_PORT: 8000
    ROLLYARD_PUBLIC_URL: ${ROLLYARD_PUBLIC_URL:-http://127.0.0.1:${ROLLYARD_PORT:-8000}}
    ROLLYARD_SECRET_KEY_FILE: /run/secrets/secret-key
    DATABASE_URL_FILE: /run/secrets/database-url
    REDIS_URL_FILE: /run/secrets/redis-url
    AWS_ACCESS_KEY_ID: rollyard
    AWS_SECRET_ACCESS_KEY_FILE: /run/secrets/s3-password
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_STORAGE_BUCKET_NAME: rollyard
    AWS_DEFAULT_REGION: us-east-1
    AWS_EC2_METADATA_DISABLED: "true"
  depends_on:
    web: {condition: service_healthy}
  healthcheck:
    <<: *health
    test: [CMD, python, -m, hub.compose.health]

# What bubblewrap needs, and no more: no capability, and no root.
x-with-sandboxes: &with-sandboxes
  networks: [default, backing] # Builds download packages.
  security_opt:
    - no-new-privileges:true
    - seccomp=deploy/seccomp.json # Docker's own profile refuses namespaces and pivot_root.
    - apparmor=unconfined # Docker's own profile refuses every mount.
    - systempaths=unconfined # The kernel mounts no new /proc while parts of this one are covered.

x-serving: &serving
  <<: *health
  test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1:8000'); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]

services:
  web:
    <<: [*with-sandboxes, *node]
    command: [rollyard, up, --role, web]
    ports: ["${ROLLYARD_HOST:-127.0.0.1}:${ROLLYARD_PORT:-8000}:8000"]
    volumes:
      - web:/data
      - hub-secrets:/run/secrets:ro
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
      bucket: {condition: service_completed_successfully}
    healthcheck: *serving

  # Further web nodes, to which `web` passes episodes: docker compose up --scale node=2
  node:
    <<: [*with-sandboxes, *node]
    command: [rollyard, node, --role, web]
    deploy: {replicas: 0}
    healthcheck: *serving

  worker:
    <<: [*with-sandboxes, *node]
    command: [rollyard, node, --role, worker]

  # A worker that also trains, on this machine's NVIDIA GPUs: docker compose --profile gpu up
  gpu-worker:
    <<: [*with-sandboxes, *node]
    profiles: [gpu]
    build: {context: ., target: gpu}
    command: [rollyard, node, --role, worker]
    shm_size: 16g # A limit. NCCL and vLLM's processes talk through it.
    volumes:
      - /data
      - models:/models
      - hub-secrets:/run/secrets:ro
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  scheduler:
    <<: *node
    command: [rollyard, node, --role, scheduler]

  postgres:
    <<: *locked-down
    image: postgres:17.11-bookworm
    user: postgres
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: rollyard
      POSTGRES_PASSWORD_FILE: /run/secrets/password
    shm_size: 256m
    tmpfs: [/tmp, "/var/run/postgresql:uid=999,gid=999"]
    volumes:
      - postgres:/var/lib/postgresql/data
      - postgres-secrets:/run/secrets:ro
    depends_on: &after-secrets
      secrets: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      # Over TCP, since the server that first fills the folder answers only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=rollyard]

  # It keeps nothing: a message only wakes a worker.
  redis:
    <<: *locked-down
    image: redis:7.2.16-bookworm
    user: redis
    command: [redis-server, /run/secrets/redis.conf, --save, ""]
    tmpfs: [/data]
    volumes: ["redis-secrets:/run/secrets:ro"]
    depends_on: *after-secrets
    healthcheck:
      <<: *health
      test: [CMD-SHELL, 'REDISCLI_AUTH=$$(cat /run/secrets/password) redis-cli ping | grep -q PONG']

  # An author's build shares its worker's network, so nothing here answers without a secret.
  s3:
    <<: *locked-down
    image: chrislusf/seaweedfs:4.18
    user: seaweed
    entrypoint: [weed, -logtostderr=true]
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1 # The master, the filer and the volumes ask for no key.
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=256
      - -volume.max=0
      - -volume.preStopSeconds=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.config=/run/secrets/identities.json
      - -s3.iam=false
      - -s3.port.iceberg=0
    environment:
      # A gRPC port beside S3's lets any caller add an identity. Now it wants a client's certificate.
      WEED_GRPC_CA: /run/secrets/grpc.pem
      WEED_GRPC_S3_CERT: /run/secrets/grpc.pem
      WEED_GRPC_S3_KEY: /run/secrets/grpc.pem
    stop_grace_period: 30s
    tmpfs: [/tmp]
    volumes:
      - s3:/data
      - s3-secrets:/run/secrets:ro
    depends_on: *after-secrets
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8333/healthz"]

  # These two run to their end at each start, and change nothing after the first.
  secrets:
    <<: *locked-down
    build: *hub-image
    command: [python, -m, hub.compose.passwords, /secrets]
    restart: "no"
    volumes:
      - hub-secrets:/secrets/hub
      - postgres-secrets:/secrets/postgres
      - redis-secrets:/secrets/redis
      - s3-secrets:/secrets/s3

  bucket:
    <<: *node
    command: [python, -m, hub.compose.bucket]
    restart: "no"
    depends_on:
      s3: {condition: service_healthy}
    healthcheck: {disable: true}

networks:
  backing:
    internal: true

volumes:
  web:
  postgres:
  s3:
  models:
  hub-secrets:
  postgres-secrets:
  redis-secrets:
  s3-secrets:
