// The page of one network.

update(async () => {
  const edges = await readBlock("edges");
  setUpThreshold(edges, setUpTable(edges));
  if (index.pCounts) await drawHistogram(index.pCounts, index.pShares);
  if (index.dots) await drawDots(index.dots);
});
