// Fits a series to the screen. A column is `view.buckets` buckets, and keeps their extremes.

// The series' points in the view and one beyond each edge, each {column, time, min, mean, max,
// isJoined}; isJoined tells whether a line leads to it from the point before.
function pointsIn(series, view, step) {
  const breaks = new Set(series.breaks);
  const points = [];
  series.at.forEach((bucket, position) => {
    const column = Math.floor(bucket / view.buckets);
    if (points.at(-1)?.column !== column) {
      const isJoined = position > 0 && !breaks.has(position);
      points.push({ column, isJoined, time: 0, mean: 0, min: Infinity, max: -Infinity, count: 0 });
    }
    const point = points.at(-1);
    point.count += 1;
    point.time += ((bucket + 0.5) * step - point.time) / point.count;
    point.mean += (series.mean[position] - point.mean) / point.count;
    point.min = Math.min(point.min, series.min[position]);
    point.max = Math.max(point.max, series.max[position]);
  });
  const first = firstIndex(points, (point) => point.time >= view.begin);
  const beyond = firstIndex(points, (point) => point.time > view.end);
  return points.slice(Math.max(first - 1, 0), beyond + 1);
}

// Binary search: the first index where the condition holds, or the length.
function firstIndex(items, condition) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (condition(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

// The point of a column, or the nearest end of a line that crosses it. Null in a gap.
function pointAt(points, column) {
  const index = firstIndex(points, (point) => point.column >= column);
  const [before, after] = [points[index - 1], points[index]];
  if (after?.column === column) return after;
  if (!before || !after?.isJoined) return null;
  return column - before.column <= after.column - column ? before : after;
}

function unbrokenSegments(points) {
  const stretches = [];
  for (const point of points) {
    if (!point.isJoined || stretches.length === 0) stretches.push([]);
    stretches.at(-1).push(point);
  }
  return stretches;
}

// The points that reach much further from their mean than the series usually does.
function outliers(points, minReach) {
  const reachOf = (point) => Math.max(point.max - point.mean, point.mean - point.min);
  const reaches = points.map(reachOf).sort((one, other) => one - other);
  const usual = reaches[Math.floor(0.9 * (reaches.length - 1))];
  return points.filter((point) => reachOf(point) > Math.max(2 * usual, minReach));
}
