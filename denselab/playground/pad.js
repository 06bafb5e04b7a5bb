// The pad draws each stroke locally, and sends its points to the server as fractions of its width and height.
function sendStrokes(pad) {
  pad.dispatchEvent(new CustomEvent("strokes", { detail: pad.strokes }));
}

function clearPad(pad) {
  pad.strokes = [];
  pad.getContext("2d").clearRect(0, 0, pad.width, pad.height);
}

for (const type of ["pointerdown", "pointermove"]) {
  document.addEventListener(type, (event) => {
    const pad = event.target;
    if (!pad.classList?.contains("digit-pad")) return;
    if (type === "pointerdown") {
      pad.setPointerCapture(event.pointerId);
      (pad.strokes ??= []).push([]);
    } else if (!pad.hasPointerCapture(event.pointerId)) return;

    const bounds = pad.getBoundingClientRect();
    const point = [(event.clientX - bounds.left) / bounds.width, (event.clientY - bounds.top) / bounds.height];
    const stroke = pad.strokes.at(-1);
    const context = Object.assign(pad.getContext("2d"), { lineWidth: 20, lineCap: "round", strokeStyle: "#1c2430" });
    context.beginPath();
    context.moveTo(...(stroke.at(-1) ?? point).map((fraction) => fraction * pad.width));
    context.lineTo(...point.map((fraction) => fraction * pad.width));
    context.stroke();
    stroke.push(point);
    sendStrokes(pad);
  });
}
