/** The words of a key or a field's name in lower case, with a space between them: apiKey and API_KEY give "api key". */
export const wordsOf = (name: string) =>
  name
    .replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, ' ')
    .toLowerCase()
    .replace(/[^a-z]+/g, ' ')
    .trim();
