import { readFileSync } from 'node:fs';
import { csvParse } from 'd3-dsv';

// From vega-datasets. The flights are the U.S. Bureau of Transportation Statistics', and the airports the FAA's.
const read = (name) => readFileSync(new URL(`../data/${name}`, import.meta.resolve('vega-datasets')), 'utf8');
const flights = JSON.parse(read('flights-20k.json'));

/** By code. */
export const AIRPORTS = new Map(
  csvParse(read('airports.csv')).map(({ iata, ...airport }) => [iata, airport]),
);

/** Past 20,000, they repeat. */
export const flight = (n) => flights[n % flights.length];
