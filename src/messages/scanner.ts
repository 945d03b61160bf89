import { limits } from '../base/limits.ts';

// Checks JSON as its bytes arrive and notes a few fields, without building the value. JSON.parse would need
// a whole message in memory several times over, round large ids, and hold up every other session while it ran.

/** A watched member. `text` is its value as written, unless that is an object, an array or over-long. */
export interface Field {
  text: string | undefined;
  /** Where the value starts, in bytes from the start of the message. */
  start: number;
}

/** A member to note: `name` is its key in the JSON, `slot` its place in the result. */
export interface Watch {
  name: string;
  slot: number;
  members?: readonly Watch[];
}

export interface Scan {
  fault: 'syntax' | 'nesting' | 'batch' | undefined;
  /** The watched fields of the top-level value, or of each element if that is an array. */
  objects: (Field | undefined)[][];
  hasLineBreak: boolean;
}

// The order matters: states are compared with < and >= to tell structure, text and numbers apart.
// biome-ignore format: reads best in rows
enum State {
  Value, FirstElement, FirstKey, Key, Colon, AfterValue,
  String, Escape, Unicode, Literal,
  Minus, Zero, Integer, Point, Fraction, Exponent, ExponentSign, ExponentDigits,
  Failed,
}

// biome-ignore format: reads best in rows
enum Byte {
  Tab = 0x09, LineFeed = 0x0a, Return = 0x0d, Space = 0x20, Quote = 0x22, Plus = 0x2b, Comma = 0x2c, Minus = 0x2d,
  Point = 0x2e, Zero = 0x30, Nine = 0x39, Colon = 0x3a, UpperE = 0x45, OpenArray = 0x5b, Backslash = 0x5c,
  CloseArray = 0x5d, E = 0x65, F = 0x66, N = 0x6e, T = 0x74, U = 0x75, OpenObject = 0x7b, CloseObject = 0x7d,
  StartOfBom = 0xef,
}

const BOM = '\xef\xbb\xbf';
const ESCAPES = new Set(Buffer.from('"\\/bfnrt'));
const HEX_DIGITS = new Set(Buffer.from('0123456789abcdefABCDEF'));
const END_OF_TEXT = Buffer.from(' ');
/** Reading four bytes at a time needs a DataView, which costs more than it saves on chunks up to this size. */
const WORD_SCAN_THRESHOLD = 512;

/** The index of the next quote, backslash or control character, or `end`. */
function skipPlainText(bytes: Buffer, words: DataView | undefined, from: number, end: number): number {
  let index = from;
  // Four bytes at a time: each subtraction sets a byte's top bit if that byte is below 0x20, or became zero.
  for (; words && index + 4 <= end; index += 4) {
    const word = words.getInt32(index, true);
    const hits = (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
    if (hits & ~word & 0x80808080) break;
  }
  for (; index < end; index++) {
    const byte = bytes[index] as number;
    if (byte === Byte.Quote || byte === Byte.Backslash || byte < Byte.Space) break;
  }
  return index;
}

/** The state after one more byte of a number; `AfterValue` if the byte is no longer part of it. */
function stepNumber(state: State, byte: number): State {
  if (byte >= Byte.Zero && byte <= Byte.Nine) {
    if (state === State.Zero) return State.Failed;
    if (state === State.Minus) return byte === Byte.Zero ? State.Zero : State.Integer;
    if (state === State.Integer) return state;
    return state <= State.Fraction ? State.Fraction : State.ExponentDigits;
  }
  if (state === State.Exponent) return byte === Byte.Plus || byte === Byte.Minus ? State.ExponentSign : State.Failed;
  if (state === State.Minus || state === State.Point || state === State.ExponentSign) return State.Failed;
  if (byte === Byte.Point && state <= State.Integer) return State.Point;
  if ((byte === Byte.E || byte === Byte.UpperE) && state <= State.Fraction) return State.Exponent;
  return State.AfterValue;
}

export class Scanner {
  private scan: Scan = { fault: undefined, objects: [], hasLineBreak: false };
  private state = State.Value;
  /** Turns an index in the current chunk into an offset in the message. */
  private offset = 0;
  /** For each open container, the byte that closes it and the members watched in it. */
  private closers: number[] = [];
  private watchLists: (readonly Watch[] | undefined)[] = [];
  private nextWatch: Watch | undefined;
  private fields: (Field | undefined)[] = [];
  private field: Field | undefined;
  private slot = 0;
  private readonly lastTexts: string[] = [];
  private inKey = false;
  private literal = '';
  private remaining = 0;
  /** A watched key or value is gathered here, since it may span chunks. `tokenFrom` is -1 outside one. */
  private readonly token = Buffer.alloc(limits.message.field);
  private tokenLength = 0;
  private tokenFrom = -1;

  constructor(private readonly watched: readonly Watch[]) {}

  write(bytes: Buffer, start: number, end: number): void {
    const words =
      end - start > WORD_SCAN_THRESHOLD ? new DataView(bytes.buffer, bytes.byteOffset, bytes.length) : undefined;
    this.offset -= start;
    if (this.tokenFrom >= 0) this.tokenFrom = start;
    let state = this.state;
    for (let index = start; index < end && state !== State.Failed; index++) {
      if (state === State.String) {
        index = skipPlainText(bytes, words, index, end);
        if (index === end) break;
      }
      const byte = bytes[index] as number;
      if (state >= State.Minus) {
        state = stepNumber(state, byte);
        if (state !== State.AfterValue) continue;
        this.endValue(bytes, index);
      }
      if (state >= State.String) state = this.stepText(state, byte, bytes, index);
      else if (byte > Byte.Space) state = this.stepStructure(state, byte, index);
      else if (byte === Byte.LineFeed || byte === Byte.Return) this.scan.hasLineBreak = true;
      else if (byte !== Byte.Space && byte !== Byte.Tab) state = State.Failed;
    }
    if (this.tokenFrom >= 0) this.gather(bytes, end);
    this.state = state;
    this.offset += end;
  }

  /** The verdict on all bytes written since the last call. */
  finish(): Scan {
    if (this.state >= State.Minus) this.write(END_OF_TEXT, 0, 1);
    const { scan } = this;
    if (this.state !== State.AfterValue || this.closers.length > 0) {
      scan.fault ??= 'syntax';
      this.closers = [];
      this.watchLists = [];
      this.nextWatch = this.field = undefined;
      this.inKey = false;
      this.tokenFrom = -1;
    }
    this.scan = { fault: undefined, objects: [], hasLineBreak: false };
    this.state = State.Value;
    this.offset = 0;
    return scan;
  }

  private stepStructure(state: State, byte: number, index: number): State {
    if (state === State.Value) return this.startValue(byte, index);
    if (state === State.Colon) return byte === Byte.Colon ? State.Value : State.Failed;
    const top = this.closers.length - 1;
    if (top < 0) return State.Failed;
    if (state !== State.Key && byte === this.closers[top]) {
      this.closers.pop();
      this.watchLists.pop();
      return State.AfterValue;
    }
    if (state === State.FirstElement) return this.startValue(byte, index);
    if (state === State.AfterValue) {
      if (byte !== Byte.Comma) return State.Failed;
      return this.closers[top] === Byte.CloseObject ? State.Key : State.Value;
    }
    if (byte !== Byte.Quote) return State.Failed;
    this.inKey = true;
    if (this.watchLists[top]) this.startToken(index + 1);
    return State.String;
  }

  private startValue(byte: number, index: number): State {
    if (byte === Byte.StartOfBom && this.offset + index === 0) return this.startLiteral(BOM);
    const depth = this.closers.length;
    const watch = this.nextWatch;
    this.nextWatch = undefined;
    const isMessage = depth === 0 ? byte !== Byte.OpenArray : depth === 1 && this.closers[0] === Byte.CloseArray;
    if (isMessage) {
      if (this.scan.objects.length === limits.message.batch) return this.fail('batch');
      this.fields = [];
      this.scan.objects.push(this.fields);
    }
    if (watch) this.fields[watch.slot] = { text: undefined, start: this.offset + index };
    if (byte === Byte.OpenObject || byte === Byte.OpenArray) {
      if (depth === limits.message.nesting) return this.fail('nesting');
      const isObject = byte === Byte.OpenObject;
      this.closers.push(isObject ? Byte.CloseObject : Byte.CloseArray);
      this.watchLists.push(isObject ? (isMessage ? this.watched : watch?.members) : undefined);
      return isObject ? State.FirstKey : State.FirstElement;
    }
    if (watch) {
      this.field = this.fields[watch.slot];
      this.slot = watch.slot;
      this.startToken(index);
    }
    if (byte === Byte.Quote) return State.String;
    if (byte === Byte.Minus) return State.Minus;
    if (byte >= Byte.Zero && byte <= Byte.Nine) return stepNumber(State.Minus, byte);
    if (byte === Byte.T) return this.startLiteral('true');
    if (byte === Byte.F) return this.startLiteral('false');
    return byte === Byte.N ? this.startLiteral('null') : State.Failed;
  }

  private startLiteral(literal: string): State {
    this.literal = literal;
    this.remaining = literal.length - 1;
    return State.Literal;
  }

  private stepText(state: State, byte: number, bytes: Buffer, index: number): State {
    if (state === State.String) {
      if (byte !== Byte.Quote) return byte === Byte.Backslash ? State.Escape : State.Failed;
      return this.inKey ? this.endKey(bytes, index) : this.endValue(bytes, index + 1);
    }
    if (state === State.Escape) {
      this.remaining = 4;
      return byte === Byte.U ? State.Unicode : ESCAPES.has(byte) ? State.String : State.Failed;
    }
    if (state === State.Unicode) {
      return HEX_DIGITS.has(byte) ? (--this.remaining > 0 ? state : State.String) : State.Failed;
    }
    if (byte !== this.literal.charCodeAt(this.literal.length - this.remaining)) return State.Failed;
    if (--this.remaining > 0) return state;
    return this.literal === BOM ? State.Value : this.endValue(bytes, index + 1);
  }

  private endKey(bytes: Buffer, end: number): State {
    this.inKey = false;
    if (this.tokenFrom >= 0 && this.endToken(bytes, end)) {
      this.nextWatch = this.findWatch(this.watchLists[this.watchLists.length - 1] ?? []);
    }
    return State.Colon;
  }

  private findWatch(candidates: readonly Watch[]): Watch | undefined {
    const { token, tokenLength } = this;
    for (const watch of candidates) if (this.tokenIs(watch.name)) return watch;
    // A key with escapes is decoded, because the receiver will read "\u0069d" as "id".
    for (let index = 0; index < tokenLength; index++) {
      if (token[index] !== Byte.Backslash) continue;
      const key: string = JSON.parse(`"${token.toString('utf8', 0, tokenLength)}"`);
      return candidates.find(({ name }) => name === key);
    }
    return undefined;
  }

  private endValue(bytes: Buffer, end: number): State {
    if (this.field && this.endToken(bytes, end)) this.field.text = this.tokenText();
    this.field = undefined;
    return State.AfterValue;
  }

  /** Most values are what they were in the last message, and comparing is quicker than decoding. */
  private tokenText(): string {
    const last = this.lastTexts[this.slot] ?? '';
    const text = this.tokenIs(last) ? last : this.token.toString(undefined, 0, this.tokenLength);
    this.lastTexts[this.slot] = text;
    return text;
  }

  /** Compares the token with the text, without decoding it. Text that is not ASCII never matches. */
  private tokenIs(text: string): boolean {
    const { token, tokenLength } = this;
    if (text.length !== tokenLength) return false;
    let same = 0;
    while (same < tokenLength && token[same] === (text.charCodeAt(same) < 0x80 ? text.charCodeAt(same) : -1)) same++;
    return same === tokenLength;
  }

  private startToken(index: number): void {
    this.tokenFrom = index;
    this.tokenLength = 0;
  }

  private gather(bytes: Buffer, end: number): void {
    const { token, tokenFrom, tokenLength } = this;
    this.tokenLength += end - tokenFrom;
    if (this.tokenLength > token.length) return;
    for (let index = tokenFrom; index < end; index++) token[tokenLength + index - tokenFrom] = bytes[index] as number;
  }

  /** Whether the whole token fitted. */
  private endToken(bytes: Buffer, end: number): boolean {
    this.gather(bytes, end);
    this.tokenFrom = -1;
    return this.tokenLength <= this.token.length;
  }

  private fail(fault: Scan['fault']): State {
    this.scan.fault = fault;
    return State.Failed;
  }
}
