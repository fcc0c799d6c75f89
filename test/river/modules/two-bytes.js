export default (bytes, { id }) =>
  bytes.readUInt16BE() === 0 ? null : { from: `${id} ${bytes.readUInt16BE()}` };
