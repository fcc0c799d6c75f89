export { map, reduce } from '../../examples/word-count/word-count.js';
