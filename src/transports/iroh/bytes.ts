// The binding takes and gives bytes as arrays of numbers. These are the quickest conversions on Node and Bun alike.

export function toNumbers(bytes: Uint8Array, numbers = new Array<number>(bytes.length)): number[] {
  for (let index = 0; index < bytes.length; index++) numbers[index] = bytes[index] as number;
  return numbers;
}

let lent: number[] = [];

/** Valid only until the next call. The binding copies an argument before its call returns, so that is long enough. */
export function lendNumbers(bytes: Uint8Array): number[] {
  lent = toNumbers(bytes, lent.length === bytes.length ? lent : undefined);
  return lent;
}

export function toBuffer(numbers: readonly number[]): Buffer {
  const bytes = Buffer.allocUnsafe(numbers.length);
  bytes.set(numbers);
  return bytes;
}

export function textToNumbers(text: string): number[] {
  return toNumbers(Buffer.from(text));
}
