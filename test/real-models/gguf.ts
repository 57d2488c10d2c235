/** Writes the GGUF file format, version 3: https://github.com/ggml-org/ggml/blob/master/docs/gguf.md */

const TYPE_IDS = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const FLOAT32_TENSOR = 0;
const ALIGNMENT = 32;

type Scalar = Exclude<keyof typeof TYPE_IDS, "array">;

/** A metadata entry. If `value` is a list, `type` is that of its items. */
export type Entry = [key: string, type: Scalar, value: unknown];

/** A vector has one row. */
export type Tensor = { name: string; rows: number[][] };

function createWriter() {
  const pieces: Buffer[] = [];
  const append = (size: number, fill: (piece: Buffer) => void) => {
    const piece = Buffer.alloc(size);
    fill(piece);
    pieces.push(piece);
  };
  const writer = {
    raw: (bytes: Buffer) => pieces.push(bytes),
    bool: (value) => append(1, (piece) => piece.writeUInt8(Number(value))),
    int32: (value) => append(4, (piece) => piece.writeInt32LE(value)),
    uint32: (value) => append(4, (piece) => piece.writeUInt32LE(value)),
    uint64: (value) => append(8, (piece) => piece.writeBigUInt64LE(BigInt(value))),
    float32: (value) => append(4, (piece) => piece.writeFloatLE(value)),
    string(value) {
      writer.uint64(Buffer.byteLength(value));
      writer.raw(Buffer.from(value));
    },
    finish: () => padToAlignment(Buffer.concat(pieces)),
  };
  return writer;
}

const padToAlignment = (bytes: Buffer) => Buffer.concat([bytes], Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT);

export function encodeGguf(entries: Entry[], tensors: Tensor[]): Buffer {
  const header = createWriter();
  header.raw(Buffer.from("GGUF"));
  header.uint32(3);
  header.uint64(tensors.length);
  header.uint64(entries.length);

  for (const [key, type, value] of entries) {
    header.string(key);
    if (Array.isArray(value)) header.uint32(TYPE_IDS.array);
    header.uint32(TYPE_IDS[type]);
    if (Array.isArray(value)) header.uint64(value.length);
    for (const item of [value].flat()) header[type](item);
  }

  const data: Buffer[] = [];
  for (const { name, rows } of tensors) {
    const dimensions = rows.length > 1 ? [rows[0].length, rows.length] : [rows[0].length];
    header.string(name);
    header.uint32(dimensions.length);
    for (const dimension of dimensions) header.uint64(dimension);
    header.uint32(FLOAT32_TENSOR);
    header.uint64(data.reduce((offset, { length }) => offset + length, 0));
    data.push(padToAlignment(Buffer.from(Float32Array.from(rows.flat()).buffer)));
  }
  return Buffer.concat([header.finish(), ...data]);
}
