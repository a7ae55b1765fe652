// After a move, the next button appears under the finger. So the second tap of a double tap is dropped.

const TOO_SOON = 600; // ms
const NEAR = 60; // px

/** Returns a function to call when the latest tap or key has made a move. Any other tap or key ends the guard. */
export function dropSecondTaps(signal) {
  let latest = null, movedAt = null, dropsClick = false;

  function drop(event) {
    event.stopImmediatePropagation();
    event.preventDefault();
  }

  function judge(event) {
    const { key, repeat, clientX: x = 0, clientY: y = 0 } = event;
    const isSoon = movedAt !== null && (repeat || performance.now() - movedAt < TOO_SOON);
    const isSecond = isSoon && key === latest?.key && Math.hypot(x - latest?.x, y - latest?.y) < NEAR;
    dropsClick = isSecond && !key;
    if (isSecond) return drop(event);
    latest = { key, x, y };
    movedAt = null;
  }

  const options = { capture: true, signal };
  addEventListener("pointerdown", judge, options);
  addEventListener("keydown", judge, options);
  addEventListener("click", (event) => dropsClick && event.detail > 0 && drop(event), options);
  return () => (movedAt = performance.now());
}
