// The network diagram. One canvas holds the lines and another the tiles, and a transparent button covers each tile.
const HEADER_HEIGHT = 22, SUMMARY_HEIGHT = 32, LABEL_HEIGHT = 14, MAX_TILE_SIZE = 46;
const LINE_WIDTHS = [0.5, 0.6, 1, 1.5, 2.2, 3.2], LINE_OPACITIES = [0.25, 0.2, 0.35, 0.55, 0.7, 0.85]; // by level
const LINE_COLOURS = { "-1": "#2166ac", 0: "#8d97a3", 1: "#b2182b" }; // by sign
const LINE_INTERVAL_MS = 150; // the lines are the slowest part to draw, and they change little in one frame

export default {
  template: `
    <div class="diagram" role="group" aria-label="The network's layers, units and weights">
      <canvas ref="lines"></canvas><canvas ref="tiles"></canvas>
      <template v-for="(column, layer) in columns">
        <div class="layer-title" :style="{ left: column.x + 'px' }">{{ column.title }}</div>
        <div class="layer-summary" :style="{ left: column.x + 'px' }">{{ layers[layer].summary.join("\\n") }}</div>
        <button v-for="(y, position) in column.ys" class="unit" :disabled="!layers[layer].isSelectable"
          :class="{ dead: layers[layer].isDead[position] }" :aria-label="getLabel(layer, position)"
          :aria-pressed="isSame(clicked, { layer, position })"
          :style="{ left: column.x + 'px', top: y + 'px', width: column.size + 'px', height: column.size + 'px', '--name-width': column.nameWidth + 'px' }"
          @pointerenter="hovered = $event.pointerType === 'mouse' && layers[layer].isSelectable ? { layer, position } : null"
          @pointerleave="hovered = null"
          @click="clicked = isSame(clicked, { layer, position }) ? null : { layer, position }">
          <span v-if="layers[layer].names.length" :class="layer ? 'output-name' : 'input-name'">{{ layers[layer].names[position] }}</span>
        </button>
      </template>
    </div>`,
  props: { layers: { type: Array, default: () => [] }, tiles: String },
  emits: ["select"],
  data: () => ({ width: 0, height: 0, hovered: null, clicked: null }),
  computed: {
    selected() {
      return this.hovered ?? this.clicked;
    },
    columns() {
      const maxSize = Math.min(MAX_TILE_SIZE, (0.6 * this.width) / this.layers.length);
      const margin = this.layers.length > 5 ? 22 : 30, spacing = (this.width - 2 * margin) / (this.layers.length - 1);
      return this.layers.map(({ title, names, isDead }, index) => {
        const available = this.height - HEADER_HEIGHT - SUMMARY_HEIGHT, labelHeight = names.length ? LABEL_HEIGHT : 0;
        const pitch = Math.min(available / isDead.length, 2 * maxSize + labelHeight);
        const top = HEADER_HEIGHT + (available + labelHeight - pitch * (isDead.length - 1)) / 2;
        return {
          title: spacing < 60 ? title.replace("Layer ", "") : title,
          x: margin + index * spacing,
          ys: isDead.map((_, position) => top + position * pitch),
          nameWidth: spacing - 4,
          size: Math.floor(Math.min(maxSize, pitch - labelHeight - 3)),
        };
      });
    },
  },
  watch: {
    tiles: "loadTiles",
    width: "drawAll",
    height: "drawAll",
    layers() {
      this.lineTimer ??= setTimeout(this.drawLines, LINE_INTERVAL_MS);
    },
    selected(unit) {
      this.$emit("select", unit);
      this.drawLines();
    },
  },
  mounted() {
    this.observer = new ResizeObserver(([{ contentRect }]) => ({ width: this.width, height: this.height } = contentRect));
    this.observer.observe(this.$el);
    this.loadTiles();
  },
  unmounted() {
    this.observer.disconnect();
    clearTimeout(this.lineTimer);
  },
  methods: {
    isSame: (a, b) => a?.layer === b.layer && a?.position === b.position,
    getLabel(layer, position) {
      const { title, names, isDead } = this.layers[layer];
      return `${title}, ${names[position] ?? `unit ${position + 1}`}${isDead[position] ? ", dead" : ""}`;
    },
    loadTiles() {
      if (!this.tiles) return;
      const image = Object.assign(new Image(), { src: this.tiles });
      image.onload = () => ((this.image = image), this.drawTiles());
    },
    getClearedContext(canvas) {
      const [width, height] = [this.width, this.height].map((length) => Math.round(length * devicePixelRatio));
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      const context = canvas.getContext("2d");
      context.reset();
      context.scale(devicePixelRatio, devicePixelRatio);
      return context;
    },
    drawAll() {
      this.drawLines();
      this.drawTiles();
    },
    drawTiles() {
      if (!this.$refs.tiles || !this.image) return;
      const context = this.getClearedContext(this.$refs.tiles), side = this.image.width;
      this.columns // the image has the tiles in one column, layer by layer
        .flatMap(({ x, ys, size }) => ys.map((y) => [x - size / 2, y - size / 2, size, size]))
        .forEach((box, index) => context.drawImage(this.image, 0, index * side, side, side, ...box));
    },
    drawLines() {
      clearTimeout(this.lineTimer);
      this.lineTimer = null;
      const context = this.getClearedContext(this.$refs.lines);
      for (let layer = 1; layer < this.layers.length; layer++) this.drawWeights(context, layer);
    },
    drawWeights(context, layer) {
      const [from, to] = this.columns.slice(layer - 1), weights = this.layers[layer].weights, selected = this.selected;
      from.ys.forEach((fromY, row) =>
        to.ys.forEach((toY, position) => {
          const level = weights?.[row * to.ys.length + position] ?? 0;
          const isSelected = this.isSame(selected, { layer, position }) || this.isSame(selected, { layer: layer - 1, position: row });
          context.globalAlpha = isSelected ? 1 : LINE_OPACITIES[Math.abs(level)] * (selected ? 0.2 : 1);
          context.lineWidth = LINE_WIDTHS[Math.abs(level)];
          context.strokeStyle = LINE_COLOURS[Math.sign(level)];
          context.beginPath();
          context.moveTo(from.x + from.size / 2, fromY);
          context.lineTo(to.x - to.size / 2, toY);
          context.stroke();
        }),
      );
    },
  },
};
