import type { RefObject } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';

/** The element and the cards around it, innermost first. */
const placesOf = (target: EventTarget | null) => {
  const places: HTMLElement[] = [];
  for (let at = target; at instanceof HTMLElement; at = at.parentElement?.closest('section, main') ?? null)
    places.push(at);
  return places;
};

/**
 * A new page takes the focus. A poll never does: an element that is moved gets it back, and one that goes leaves it to
 * the nearest card, so that the keyboard does not start again from the top.
 */
export function useFocusKeeping(main: RefObject<HTMLElement | null>, hash: string): void {
  const shown = useRef(hash);
  useLayoutEffect(() => {
    if (shown.current === hash) return;
    shown.current = hash;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [hash]);

  useEffect(() => {
    let places: HTMLElement[] = [];
    const ended = new AbortController();
    const follow = ({ target }: Event) => {
      places = placesOf(target);
    };
    // A click on plain text takes the focus away on purpose.
    const forget = () => {
      if (document.activeElement === document.body) places = [];
    };
    addEventListener('focusin', follow, { signal: ended.signal });
    addEventListener('click', forget, { capture: true, signal: ended.signal });
    const observer = new MutationObserver(() => {
      if (document.activeElement !== document.body || places.length === 0) return;
      const place = places.find(({ isConnected }) => isConnected) ?? main.current;
      if (place?.matches('section')) place.tabIndex = -1;
      place?.focus({ preventScroll: true });
    });
    observer.observe(document.body, { childList: true, subtree: true });
    return () => {
      ended.abort();
      observer.disconnect();
    };
  }, []);
}
