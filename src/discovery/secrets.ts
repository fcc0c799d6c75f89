import { wordsOf } from './words.ts';

/** Of a name's words. */
const SECRET_NAMES = [
  // Anywhere, also run together with other words.
  /pass ?(word|wd|phrase|code)|credential|authorization|(api|access|private|secret|signing|encryption|license) ?key/,
  /(access|refresh|auth|api) ?tokens|session ?(id|key)|(card|\bcc) ?(number|num|no)\b|credit ?card/,
  // At the end, since token_count and salt_grams are none.
  /(token|secrets?|\b(pwd|pw|pass|jwt|salt|t?otp|cookies?|auth|ssn|cv[vc]|iban))( (hash|value|digest))?$/,
];

const SECRET_VALUES = [
  // Password hashes.
  /^(\$(2[abxy]|argon2\w*|scrypt|[156y])\$|pbkdf2[_:]|\{bcrypt\})/,
  // A JSON Web Token.
  /^(Bearer )?eyJ[\w-]{8,}\.[\w-]{8,}\./,
  // Keys of Stripe, GitHub, Slack and AWS.
  /^([sr]k_(live|test)_|gh[pousr]_\w{20}|xox[abprs]-|AKIA[A-Z\d]{16}$)/,
  /PRIVATE KEY-----/,
  /^(Bearer|Basic) [\w+/.=~-]{8,}$/,
  // Within a URL's query, or an object that was stored as text.
  /(password|passwd|token|secret|api_?key)(=[^\s&]|["']\s*[:;])/i,
  // A URL with a password.
  /^[\w+]{1,20}:\/\/[^\s/:@]*:[^\s/@]+@/,
];

export const isSecretName = (name: string) => SECRET_NAMES.some((pattern) => pattern.test(wordsOf(name)));

export const isSecretValue = (text: string) => SECRET_VALUES.some((pattern) => pattern.test(text));
