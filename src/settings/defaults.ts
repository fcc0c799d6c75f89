export const DEFAULTS = {
  redis: 'redis://127.0.0.1:6379',
  elasticsearch: 'http://127.0.0.1:9200',
  port: 9400,
  host: '127.0.0.1',
  namespace: 'grid-river',
  rateLimit: 10_000,
};
