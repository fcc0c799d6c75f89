import type { SearchClientOptions } from '../search-index/search-client.ts';
import { DEFAULTS } from './defaults.ts';
import { givenAuthority, givenSecret } from './given-files.ts';

export interface SearchOptions {
  /** One URL, or several with commas between them. */
  elasticsearch?: string;
  /** An Elastic Cloud deployment, instead of a URL. */
  elasticsearchCloudId?: string;
  /** This and the password take the place of those in the URL. */
  elasticsearchUsername?: string;
  elasticsearchPassword?: string;
  elasticsearchPasswordFile?: string;
  /** Encoded, or `ID:KEY`. */
  elasticsearchApiKey?: string;
  elasticsearchApiKeyFile?: string;
  /** Signs requests for Amazon OpenSearch Service, with the credentials that the AWS SDK finds. */
  elasticsearchAwsRegion?: string;
  /** The path of a PEM file with the CA of the server's certificate. */
  elasticsearchCa?: string;
}

interface Node {
  url: string;
  username: string;
  password: string;
}

const URL_FORM =
  '--elasticsearch must look like http[s]://[USER:PASSWORD@]HOST:PORT, with special characters of a password percent-encoded';

function nodeAt(text: string): Node {
  try {
    const { protocol, origin, pathname, search, hash, username, password } = new URL(text);
    // In `http://user:12/3@host` the parser takes the start of the password for a port.
    if (!/^https?:$/.test(protocol) || `${pathname}${search}${hash}`.includes('@')) throw new TypeError();
    return {
      url: origin + pathname,
      username: decodeURIComponent(username),
      password: decodeURIComponent(password),
    };
  } catch {
    throw new Error(URL_FORM);
  }
}

/** A Cloud ID is `LABEL:` and the base64 of `DOMAIN[:PORT]$ELASTICSEARCH_ID[:PORT]$KIBANA_ID`. */
function cloudUrl(cloudId: string): string {
  const decoded = Buffer.from(cloudId.slice(cloudId.lastIndexOf(':') + 1), 'base64').toString();
  const [, domain, domainPort = '', id, port = domainPort] =
    /^([\w.-]+)(:\d+)?\$([\w-]+)(:\d+)?(?:\$|$)/.exec(decoded) ?? [];
  const url = `https://${id}.${domain}${port}`;
  if (id && URL.canParse(url)) return url;
  throw new Error(
    "--elasticsearch-cloud-id must be a Cloud ID, NAME:BASE64, as the deployment's page shows it",
  );
}

function nodesOf({ elasticsearch, elasticsearchCloudId, elasticsearchCa }: SearchOptions): Node[] {
  const urls = elasticsearch || DEFAULTS.elasticsearch;
  if (elasticsearchCloudId) {
    if (urls === DEFAULTS.elasticsearch) return [nodeAt(cloudUrl(elasticsearchCloudId))];
    throw new Error('Give --elasticsearch or --elasticsearch-cloud-id, not both');
  }
  // A comma may also be part of a password.
  const list = urls.trim().split(urls.includes('@') ? /\s*,\s*(?=https?:\/\/)/i : /\s*,\s*/);
  const scheme = elasticsearchCa ? 'https' : 'http';
  const nodes = list.map((url) => nodeAt(url.includes('://') ? url : `${scheme}://${url}`));
  if (elasticsearchCa && nodes.some(({ url }) => url.startsWith('http:')))
    throw new Error('--elasticsearch-ca is for TLS, so --elasticsearch must start with https://');
  return nodes;
}

function basicLogin(options: SearchOptions, nodes: Node[]) {
  const inUrl = nodes.find(({ username, password }) => username || password);
  const username = options.elasticsearchUsername || inUrl?.username;
  const password =
    givenSecret(
      '--elasticsearch-password',
      options.elasticsearchPassword,
      options.elasticsearchPasswordFile,
    ) ?? inUrl?.password;
  if (username && password) return { username, password };
  if (!username && !password) return undefined;
  throw new Error(
    `Elasticsearch needs both a user and a password: add --elasticsearch-${username ? 'password' : 'username'}`,
  );
}

function apiKeyLogin({ elasticsearchApiKey, elasticsearchApiKeyFile }: SearchOptions) {
  const given = givenSecret('--elasticsearch-api-key', elasticsearchApiKey, elasticsearchApiKeyFile);
  const key = given?.trim().replace(/^ApiKey +/i, '');
  if (key === undefined) return undefined;
  if (/^[\w-]+:[\w-]+$/.test(key)) return { apiKey: Buffer.from(key).toString('base64') };
  if (/^[\w+/-]+=*$/.test(key)) return { apiKey: key };
  throw new Error('--elasticsearch-api-key must be the "encoded" value of an API key, or ID:KEY');
}

export function searchOptions(options: SearchOptions): SearchClientOptions {
  const nodes = nodesOf(options);
  const region = options.elasticsearchAwsRegion;
  const [basic, apiKey] = [basicLogin(options, nodes), apiKeyLogin(options)];
  if ([basic, apiKey, region].filter(Boolean).length > 1) {
    throw new Error(
      'Give only one of a user and password, --elasticsearch-api-key and --elasticsearch-aws-region',
    );
  }
  if (region && !/^[a-z]+(-[a-z]+)+-\d+$/.test(region))
    throw new Error('--elasticsearch-aws-region must be the code of a region, such as eu-west-1');
  const ca = givenAuthority('--elasticsearch-ca', options.elasticsearchCa);
  return {
    nodes: nodes.map(({ url }) => url),
    auth: basic ?? apiKey,
    tls: ca ? { ca } : undefined,
    awsRegion: region,
  };
}
