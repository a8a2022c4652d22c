// Evaluated in a verdict or a usage report: compares each drawn interval with its caption, and checks every label.
(() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const problems = [];
  for (const figure of all('figure')) {
    const caption = figure.querySelector('b').textContent;
    const [measure, undo] = caption.includes('×') ? [Math.log, Math.exp] : [Number, Number];
    const ticks = all('.tick', figure).map((tick) => [tick.x.baseVal[0].value, measure(parseFloat(tick.textContent))]);
    const [[x0, v0], [x1, v1]] = [ticks[2], ticks.at(-1)];
    const { x, width } = figure.querySelector('.interval').getBBox();
    const drawn = [figure.querySelector('circle').cx.baseVal.value, x, x + width].map((at) => undo(v0 + ((at - x0) * (v1 - v0)) / (x1 - x0)));
    caption.match(/[-+]?[\d.]+/g).forEach((written, i) => {
      if (!(Math.abs(drawn[i] - written) <= (undo === Number ? 0.6 : 0.012))) problems.push(`${caption} is drawn as ${drawn}`);
    });
  }
  for (const svg of all('svg')) {
    const frame = svg.getBoundingClientRect();
    const texts = all('text', svg).map((text) => [text.textContent, text.getBoundingClientRect()]);
    const slack = frame.width / 400;
    texts.forEach(([name, a], i) => {
      if (a.left < frame.left || a.right > frame.right || a.top < frame.top - slack || a.bottom > frame.bottom + slack) problems.push(`"${name}" is cut off`);
      for (const [other, b] of texts.slice(0, i)) {
        if (a.left < b.right && b.left < a.right && a.top + slack < b.bottom && b.top + slack < a.bottom) problems.push(`"${name}" covers "${other}"`);
      }
    });
  }
  if (document.documentElement.scrollWidth > innerWidth) problems.push('the page scrolls sideways');
  return {
    problems,
    intervals: all('figure').length,
    points: all('#outcomes circle').length,
    labels: all('#outcomes .name').length,
    foreign: all('script, img').length,
  };
})();
