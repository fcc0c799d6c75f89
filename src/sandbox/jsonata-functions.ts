import jsonata from 'jsonata';
import { parseJson, stringifyJson } from '../document/json.ts';
import { numberOf } from '../document/numbers.ts';
import { isNumber, refuseBigInteger, rounded } from './jsonata-integers.ts';

/**
 * How the pinned version of JSONata holds a function internally (see jsonata.ts).
 * `validate` gives the arguments, with the context in place of an omitted one.
 */
interface BuiltIn {
  implementation: (...args: unknown[]) => unknown;
  signature: { validate(args: unknown[], context: unknown): unknown[] };
}

const TAKING_LISTS = 'count map zip filter single reduce reverse shuffle sort'.split(' ');
const TAKING_TESTS = 'filter single sift'.split(' ');
const REFUSING =
  `sum average floor ceil round abs sqrt power formatNumber formatBase formatInteger parseInteger
  fromMillis toMillis substring substringBefore substringAfter lowercase uppercase length trim pad match contains
  replace split join base64encode base64decode encodeUrl encodeUrlComponent decodeUrl decodeUrlComponent
  assert merge each`.split(/\s+/);
const REPLACED = 'string number boolean not type max min clone'.split(' ');

const originals = new Map<string, BuiltIn>();
for (const name of [...TAKING_LISTS, ...TAKING_TESTS, ...REFUSING, ...REPLACED])
  originals.set(name, await jsonata(`$${name}`).evaluate(null));

const original = (name: string) => originals.get(name) as BuiltIn;

/** JSONata's functions, each made to treat a bigint exactly or to refuse it. */
export const exactFunctions = new Map(originals);

function replace(name: string, implementation: BuiltIn['implementation']): void {
  exactFunctions.set(name, { ...(exactFunctions.get(name) as BuiltIn), implementation });
}

function aroundValidation(
  name: string,
  around: (args: unknown[], validate: (args: unknown[]) => unknown[]) => unknown[],
): void {
  const inner = exactFunctions.get(name) as BuiltIn;
  const validate = (args: unknown[], context: unknown) =>
    around(args, (given) => inner.signature.validate(given, context));
  exactFunctions.set(name, { ...inner, signature: { ...inner.signature, validate } });
}

const asList = (value: unknown) => (typeof value === 'bigint' ? [value] : value);

aroundValidation('sort', (args, validate) => {
  const [list, order] = validate(args);
  const numeric = !order && Array.isArray(list) && list.every(isNumber);
  return [list, numeric ? (a: bigint, b: bigint) => a > b : order];
});

for (const name of TAKING_LISTS)
  aroundValidation(name, (args, validate) =>
    validate(args.map((arg, index) => (index === 0 || name === 'zip' ? asList(arg) : arg))),
  );

for (const name of TAKING_TESTS)
  aroundValidation(name, (args, validate) => {
    const [subject, test] = validate(args);
    if (typeof test !== 'function') return [subject, test];
    const roundedTest = async (...given: unknown[]) => rounded(await test(...given));
    // JSONata passes as many arguments as `arity` says.
    return [subject, Object.assign(roundedTest, test)];
  });

for (const name of REFUSING) {
  const refuse = (args: unknown[]) => args.map((arg) => refuseBigInteger(arg, `$${name}`));
  aroundValidation(name, (args, validate) => refuse(validate(refuse(args))));
}

for (const name of ['boolean', 'not', 'type'])
  replace(name, (value) => original(name).implementation(rounded(value)));

for (const name of ['max', 'min']) {
  aroundValidation(name, (args, validate) => {
    const [list] = validate(args.map(rounded));
    return [list && [args[0]].flat()];
  });
  const better = (a: bigint, b: bigint) => (a > b === (name === 'max') ? a : b);
  replace(name, (list) => (Array.isArray(list) && list.length > 0 ? list.reduce(better) : undefined));
}

replace('number', (value) => {
  if (typeof value === 'bigint') return value;
  const double = original('number').implementation(value);
  if (typeof value !== 'string' || Number.isSafeInteger(double)) return double;
  const integer = /^(-?\d+|0x[\da-f]+|0o[0-7]+|0b[01]+)(?:\.0+)?$/i.exec(value)?.[1];
  return integer ? numberOf(String(BigInt(integer))) : double;
});

replace('parseInteger', (text, picture) => {
  const number = original('parseInteger').implementation(text, picture);
  if (Math.abs(number as number) > Number.MAX_SAFE_INTEGER)
    throw new Error(`$parseInteger would round ${text}, which is beyond 2^53. Use $number`);
  return number;
});

// The transform operator copies with $clone, whose own version also rounds to 15 digits.
replace('clone', (value) => value && parseJson(stringifyJson(value)));

/** Returns a copy of `value` in which each bigint is raw JSON, so that JSONata's `$string` writes all its digits. */
function wrapBigIntegers(value: unknown): unknown {
  if (typeof value === 'bigint') return JSON.rawJSON(String(value));
  if (Array.isArray(value)) return value.map(wrapBigIntegers);
  if (typeof value !== 'object' || value === null || original('type').implementation(value) === 'function')
    return value;
  return Object.fromEntries(Object.entries(value).map(([name, child]) => [name, wrapBigIntegers(child)]));
}

export function spell(value: unknown, pretty?: unknown): string | undefined {
  if (value === undefined || typeof value === 'string') return value;
  if (typeof value === 'bigint') return String(value);
  return original('string').implementation(wrapBigIntegers(value), pretty) as string;
}

// A default keeps `pretty` out of the arity, or `$map(list, $string)` would pass the index for it.
replace('string', (value, pretty = false) => spell(value, pretty));
