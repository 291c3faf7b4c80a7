"use strict";
(() => {
  const element = (id) => document.getElementById(id);
  const data = JSON.parse(element("data").textContent);
  const scene = data.scene;
  const CONFIG = { displayModeBar: false, responsive: true };
  const FONT = { family: "system-ui, sans-serif", size: 12, color: "#1c2430" };
  // Blue is always contraction, and red its opposite.
  const CONTRACTING = [[0, "#b2182b"], [0.25, "#ef8a62"], [0.5, "#f4f4f4"], [0.75, "#67a9cf"], [1, "#2166ac"]];
  const THICK = [[0, "#fff7d6"], [0.35, "#fdc171"], [0.7, "#e0603a"], [1, "#8a1c3c"]];
  const MEASURES = {
    thickness_mm: { name: "Thickness", unit: "mm", scale: THICK, range: [0, 20] },
    thickening_mm: { name: "Thickening", unit: "mm", scale: CONTRACTING, range: [-8, 8] },
    circumferential_percent: { name: "Circumferential strain", unit: "%", scale: CONTRACTING, range: [-50, 50], reverse: true },
    longitudinal_percent: { name: "Longitudinal strain", unit: "%", scale: CONTRACTING, range: [-35, 35], reverse: true },
    radial_percent: { name: "Radial strain", unit: "%", scale: CONTRACTING, range: [-120, 120] },
  };

  /** The rows, of equal length, of an array that was packed as whole numbers. */
  function unpack(packed, rows) {
    const bytes = Uint8Array.from(atob(packed.data), (character) => character.charCodeAt(0));
    const whole = packed.bytes === 2 ? new Uint16Array(bytes.buffer) : bytes;
    const values = Float32Array.from(whole, (value) => packed.low + packed.step * value);
    const length = values.length / rows;
    return Array.from({ length: rows }, (_, row) => values.subarray(row * length, (row + 1) * length));
  }

  function colouring(key) {
    const { scale, range, reverse } = MEASURES[key];
    return { colorscale: scale, reversescale: Boolean(reverse), cmin: range[0], cmax: range[1] };
  }

  function drawCurves() {
    const phases = data.cavity_ml.map((_, phase) => phase);
    const symbol = phases.map((phase) => (data.inferred_phases.includes(phase) ? "circle-open" : "circle"));
    const curve = (name, y, color) => ({ name, x: phases, y, mode: "lines+markers", line: { color, width: 1.5 }, marker: { symbol, size: 6 } });
    const layout = (title, more) => ({
      font: FONT, margin: { l: 50, r: 10, t: 26, b: 34 }, xaxis: { zeroline: false },
      yaxis: { title: { text: title } }, legend: { orientation: "h", y: 1.16 }, ...more,
    });
    const annotations = [["ED", data.ed_phase], ["ES", data.es_phase]].map(([text, x]) => (
      { text, x, y: data.cavity_ml[x], yshift: 14, showarrow: false }));
    const axis = { title: { text: data.inferred_phases.length ? "Phase (open points are inferred)" : "Phase" }, zeroline: false };
    Plotly.newPlot("volume", [curve("Cavity", data.cavity_ml, "#b2182b")],
      layout("Cavity, ml", { annotations, yaxis: { title: { text: "Cavity, ml" }, rangemode: "tozero" } }), CONFIG);
    const strains = Object.entries({ circumferential_percent: "#2166ac", longitudinal_percent: "#1b9e77", radial_percent: "#d99100" })
      .filter(([key]) => data.whole_wall[key].length)
      .map(([key, color]) => curve(MEASURES[key].name, data.whole_wall[key], color));
    Plotly.newPlot("strain", strains, layout("Strain, %", { xaxis: axis, showlegend: true }), CONFIG);
  }

  /** Where a region lies in a bull's eye: its ring from the apex, and its middle and width in degrees. */
  function place(region, index) {
    if (!region.segment) return { ring: 3 - index, theta: 90, width: 360 };
    if (index === 16) return { ring: 0, theta: 90, width: 360 };
    if (index >= 12) return { ring: 1, theta: 90 + 90 * (index - 12), width: 90 };
    return { ring: index < 6 ? 3 : 2, theta: 90 + 60 * (index % 6), width: 60 };
  }

  function drawBullseye(key) {
    const regions = data.regions.filter((region) => key in region);
    const places = regions.map((region) => place(region, data.regions.indexOf(region)));
    const values = regions.map((region) => region[key]);
    const [theta, width, base] = ["theta", "width", "ring"].map((name) => places.map((own) => own[name]));
    const { name, unit } = MEASURES[key];
    const when = data.es_phase === null ? "" : key === "thickness_mm" ? " at ED" : " at ES";
    const plot = element("bullseyes").appendChild(document.createElement("div"));
    Plotly.newPlot(plot, [
      { type: "barpolar", r: base.map(() => 1), base, theta, width, hoverinfo: "text", hovertext: regions.map((region) => region.name),
        marker: { color: values, line: { color: "#fff", width: 1.5 }, ...colouring(key) } },
      { type: "scatterpolar", mode: "text", r: base.map((ring) => ring && ring + 0.5), theta, hoverinfo: "skip",
        text: values.map((value) => value.toFixed(unit === "mm" ? 1 : 0).replace(/^-(0\.?0?)$/, "$1")), textfont: { size: 11, color: "#000" } },
    ], {
      font: FONT, width: 236, height: 256, margin: { l: 4, r: 4, t: 28, b: 4 }, showlegend: false,
      title: { text: `${name}${when}, ${unit}`, font: { size: 13 } },
      polar: { barmode: "overlay", radialaxis: { visible: false, range: [0, 4] }, angularaxis: { visible: false } },
    }, { displayModeBar: false });
  }

  function drawHeart() {
    const count = scene.phases.length;
    const coordinates = unpack(scene.vertices, 3 * count);
    const [i, j, k] = unpack(scene.faces, 3).map((row) => Uint16Array.from(row));
    const maps = Object.fromEntries(Object.entries(scene.maps).map(([key, packed]) => [key, unpack(packed, count)]));
    const range = [scene.vertices.low - 3, scene.vertices.low + 65535 * scene.vertices.step + 3];
    const axis = { visible: false, range };
    const layout = {
      font: FONT, margin: { l: 0, r: 0, t: 0, b: 0 }, showlegend: false, uirevision: 1,
      scene: { xaxis: axis, yaxis: axis, zaxis: axis, aspectmode: "cube", camera: { eye: { x: 1.2, y: 0.5, z: 0.75 } } },
    };
    const [slider, colour, contours, play] = ["phase", "colour", "contours", "play"].map(element);

    function draw() {
      const index = Number(slider.value), phase = scene.phases[index];
      const [x, y, z] = coordinates.slice(3 * index, 3 * index + 3);
      const outline = contours.checked && scene.outlines[index] ? unpack(scene.outlines[index], 3) : [[], [], []];
      const kind = data.inferred_phases.includes(phase) ? ", inferred" : data.es_phase === null ? ""
        : { [data.ed_phase]: ", ED", [data.es_phase]: ", ES" }[phase] ?? "";
      element("moment").textContent = `Phase ${phase}${kind}`;
      return Plotly.react("heart", [
        { type: "mesh3d", x, y, z, i, j, k, intensity: maps[colour.value][index], ...colouring(colour.value),
          hovertemplate: `%{intensity:.1f} ${MEASURES[colour.value].unit}<extra></extra>`,
          colorbar: { title: { text: MEASURES[colour.value].unit }, thickness: 12, len: 0.7 },
          lighting: { ambient: 0.6, diffuse: 0.6, specular: 0.1, vertexnormalsepsilon: 0, facenormalsepsilon: 0 },
          lightposition: { x: 1e4, y: 1e4, z: 1e4 } },
        { type: "scatter3d", mode: "markers", x: outline[0], y: outline[1], z: outline[2], hoverinfo: "skip",
          marker: { size: 2, color: "#12263f" } },
      ], layout, CONFIG);
    }

    let timer = null;
    play.onclick = () => {
      const step = () => { slider.value = (Number(slider.value) + 1) % count; draw(); };
      timer = timer ? clearInterval(timer) : setInterval(step, Math.max(40, 1000 / count));
      play.textContent = timer ? "Pause" : "Play";
    };
    for (const key in MEASURES) if (key in maps) colour.add(new Option(MEASURES[key].name, key));
    slider.max = count - 1;
    slider.value = scene.phases.indexOf(data.ed_phase);
    slider.hidden = play.hidden = count < 2;
    slider.oninput = colour.onchange = contours.onchange = draw;
    return draw();
  }

  if (data.es_phase !== null) drawCurves();
  Object.keys(MEASURES).filter((key) => key in data.regions[0]).forEach(drawBullseye);
  drawHeart().then(() => { document.body.dataset.ready = "yes"; });
})();
