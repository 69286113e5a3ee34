// The page builds elements and never parses markup, so a model's text cannot be anything but text.

import type { Change, FromPage } from "../protocol.js";

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

export const editor = acquireVsCodeApi();

type Tags = HTMLElementTagNameMap;

export function element<T extends keyof Tags>(tag: T, className: string, ...children: (Node | string)[]): Tags[T] {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export function button(label: string, message: () => FromPage, className = ""): HTMLButtonElement {
  const made = element("button", className, visible(label));
  made.addEventListener("click", () => editor.postMessage(message()));
  return made;
}

export function diffButton(change: Change): HTMLButtonElement {
  const name = change.path.split(/[\\/]/).at(-1);
  return Object.assign(
    button(`Diff of ${name}`, () => ({ type: "DIFF", change })),
    { title: change.path },
  );
}

/** Spells out the characters that would hide or reorder what the user is about to approve. */
export function visible(text: string): string {
  const hidden = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
  const spelled = (c: string) => `<U+${c.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}>`;
  return text.replace(hidden, spelled);
}

/** Enter, but not with Shift, and not while an input method composes a word. */
export function onEnter(field: HTMLElement, act: () => void): void {
  field.addEventListener("keydown", (key) => {
    if (key.key !== "Enter" || key.shiftKey || key.isComposing) return;
    key.preventDefault();
    act();
  });
}
