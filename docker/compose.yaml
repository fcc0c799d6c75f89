# For trying grid-river out: Redis and Elasticsearch have no passwords, so every port is on loopback.
name: grid-river

x-sidecar: &sidecar
  build:
    context: ..
    dockerfile: docker/Dockerfile
  depends_on:
    redis: { condition: service_healthy }
    elasticsearch: { condition: service_healthy }
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

x-environment: &environment
  GRID_RIVER_REDIS: redis://redis:6379
  GRID_RIVER_ELASTICSEARCH: http://elasticsearch:9200
  GRID_RIVER_TOKEN: ${GRID_RIVER_TOKEN:?set it to a secret of your choice}

services:
  redis:
    image: redis:8
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    ports: ["127.0.0.1:6379:6379"]
    volumes: [redis:/data]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  elasticsearch:
    image: elasticsearch:9.5.2
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9200:9200"]
    volumes: [elasticsearch:/usr/share/elasticsearch/data]
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=1s"]
      interval: 3s
      retries: 60

  sidecar-1:
    <<: *sidecar
    environment:
      <<: *environment
      GRID_RIVER_NODE_ID: sidecar-1
    ports: ["127.0.0.1:9400:9400"]

  sidecar-2:
    <<: *sidecar
    environment:
      <<: *environment
      GRID_RIVER_NODE_ID: sidecar-2
    ports: ["127.0.0.1:9401:9400"]

volumes:
  redis:
  elasticsearch:
