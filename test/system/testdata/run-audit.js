// Evaluated in a run's page: measures what the browser drew, and compares it with what the page says.
(() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const box = (element) => element.getBoundingClientRect();
  const dollars = (element) => Number(element.textContent.replace(/[^0-9.]/g, ''));
  const problems = [];

  const marks = all('.lane a');
  for (const mark of marks) {
    const [own, lane] = [box(mark), box(mark.parentElement)];
    if (own.width < 1.9 || own.left < lane.left - 0.5 || own.right > lane.right + 0.5) problems.push(`"${mark.title}" is unseen or outside its lane`);
    if (!document.getElementById(mark.hash.slice(1))) problems.push(`"${mark.title}" leads nowhere`);
  }

  const [floor, tick] = [box(all('#cost svg')[0]).bottom, all('#cost span').at(-1)];
  const drawn = (dollars(tick) * (floor - box(all('#cost .area')[0]).top)) / (floor - box(tick.previousElementSibling).top);
  const cost = dollars(all('.tiles b')[0]);
  if (!(Math.abs(drawn - cost) <= cost * 0.04)) problems.push(`the cost is drawn as ${drawn} and given as ${cost}`);

  const frame = box(all('#timeline')[0]);
  const labels = all('.plot span, .axis span').map((label) => [label.textContent, box(label)]);
  labels.forEach(([name, a], i) => {
    if (a.left < frame.left || a.right > frame.right) problems.push(`"${name}" is cut off`);
    for (const [other, b] of labels.slice(0, i)) {
      if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom) problems.push(`"${name}" covers "${other}"`);
    }
  });
  for (const figure of all('#picks summary span, .group > summary span')) {
    if (figure.scrollWidth > figure.clientWidth) problems.push(`"${figure.textContent}" is cut off`);
  }
  for (const title of all('#hops summary')) {
    if (box(title).height > 2.5 * parseFloat(getComputedStyle(title).fontSize)) problems.push(`"${title.textContent}" is squeezed`);
  }
  if (document.documentElement.scrollWidth > innerWidth) problems.push('the page scrolls sideways');

  const failure = all('.lane a.s4').at(-1);
  failure.click();
  return {
    problems,
    dark: Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]) < 128,
    lanes: all('.lane.hop, .lane.agent').length,
    marks: marks.length,
    steps: all('#steps .step').length,
    foreign: all('script, img').length,
    clicked: document.getElementById(failure.hash.slice(1)).querySelector('.output').innerText,
  };
})();
