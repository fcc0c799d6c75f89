// One file runs all Coherence suites, so that they share the JVM of shared-server.js.
import './conformance.js';
import './keys.js';
import './values.js';
import './caches.js';
import './scans.js';
import './tls.js';
import './river.js';
// This suite must be the last, because it kills the shared server.
import './cluster.js';
