# From the repository's root: docker build -f docker/Dockerfile -t grid-river .
FROM node:26-alpine AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts ./scripts
COPY src ./src
RUN npm run build && mkdir bin && ln -s ../dist/cli/main.js bin/grid-river
# Optional packages to add, such as "hazelcast-client@5.7.0 @oracle/coherence@1.2.3".
ARG PACKAGES=""
RUN npm pkg delete devDependencies peerDependencies peerDependenciesMeta scripts \
  && npm install --ignore-scripts --no-audit --no-fund $PACKAGES

FROM node:26-alpine
WORKDIR /app
COPY --from=build /app/node_modules ./node_modules
COPY --from=build /app/package.json ./
COPY --from=build /app/dist ./dist
COPY --from=build /app/bin ./bin
COPY LICENSE ./
# Listening beyond loopback makes GRID_RIVER_TOKEN mandatory.
ENV NODE_ENV=production GRID_RIVER_HOST=0.0.0.0 PATH=/app/bin:$PATH
# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 9400
HEALTHCHECK --interval=10s --timeout=5s --start-period=10s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:' + (process.env.GRID_RIVER_PORT ?? 9400) + '/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["grid-river"]
CMD ["serve"]
