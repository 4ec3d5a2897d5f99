import { useEffect, useReducer } from "preact/hooks";
import type { Chunk } from "./data";

/** Enough to go back and forth without waiting, and few enough to bound the memory. */
const KEPT = 64;
const loaded = new Map<number, { value?: unknown; error?: unknown }>();

async function inflate(chunk: number): Promise<unknown> {
  const text = document.getElementById(`chunk-${chunk}`)?.textContent;
  if (!text) throw new Error(`part ${chunk} of its data is missing`);
  const packed = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** The chunk's content: `undefined` while it loads, and `null` if there is no chunk. */
export function useChunk<T>(chunk: Chunk<T> | null | undefined): T | null | undefined {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const found = chunk == null ? { value: null } : loaded.get(chunk);
  useEffect(() => {
    if (chunk == null || found) return;
    void inflate(chunk)
      .then(
        (value) => ({ value }),
        (error: unknown) => ({ error }),
      )
      .then((outcome) => {
        loaded.set(chunk, outcome);
        if (loaded.size > KEPT) loaded.delete(loaded.keys().next().value ?? 0);
        redraw();
      });
  }, [chunk, found]);
  if (chunk != null && found) {
    loaded.delete(chunk);
    loaded.set(chunk, found);
    if (found.error) throw new Error(`The file is damaged or cut short (${String(found.error)}).`);
  }
  return found?.value as T | null | undefined;
}
