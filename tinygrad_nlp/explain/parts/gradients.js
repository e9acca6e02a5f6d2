// A tensor's gradient is a sum of contributions ("shares"), one from each use.
// The reader compares them, so all their heat maps have one colour scale.

// The sum of some of its shares. Its norm is that of the whole array only if nothing was cut.
function sumOfShares(item, shares) {
  if (shares.length === 1) return shares[0].gradient;
  if (shares.length === item.shares.length) return item.grad;
  const { shape, whole } = item.grad;
  const numbers = new Float32Array(sizeOf(shape));
  for (const share of shares) numbersOf(share.gradient).forEach((x, at) => (numbers[at] += x));
  const norm = Math.sqrt(numbers.reduce((sum, x) => sum + x * x, 0));
  return { shape, whole, numbers, norm, isNormOfPart: sizeOf(shape) < sizeOf(whole) };
}

// Wide enough for each share, for each sum so far, and for what was summed over a broadcast.
function gradientScale(item) {
  if (item.scale) return item.scale;
  const arrays = [item.grad, ...item.shares.flatMap((share) => [share.gradient, share.unsummed ?? []].flat())];
  let largest = largestOf(arrays.map((array) => largestOf(numbersOf(array))));
  const sum = new Float32Array(sizeOf(item.grad.shape));
  for (const share of item.shares) {
    numbersOf(share.gradient).forEach((x, at) => (sum[at] += x));
    largest = Math.max(largest, largestOf(sum));
  }
  const note = item.shares.length > 1 ? "one colour scale for all contributions and their total" : null;
  return (item.scale = { largest, note });
}

// A map of the gradient, or of a part of it.
const gradientMap = (caption, array, item, open) => captioned(caption, array, item, open, gradientScale(item));
