// The suites are one test file so that they share one browser, one Redis and one sidecar process.
import { afterAll, afterEach, beforeAll, describe, expect } from 'vitest';
import { page, startSharedFixture, stopSharedFixture } from './stage.js';

beforeAll(startSharedFixture);
afterEach(() => expect(page.faults.splice(0)).toEqual([]));
afterAll(stopSharedFixture);

describe('bundle', () => import('./bundle.suite.js'));
describe('discovery', () => import('./discovery.suite.js'));
describe('pages', () => import('./pages.suite.js'));
describe('editing', () => import('./editing.suite.js'));
// This suite must be last, because its final test kills Redis and the sidecar.
describe('incidents', () => import('./incidents.suite.js'));
