(() => {
  const reveal = hash => {
    const part = document.getElementById(hash.slice(1))?.closest("details");
    if (part) part.open = true;
  };
  for (const link of document.querySelectorAll("nav a")) link.onclick = event => {
    reveal(link.hash);
    if (top === self) return;
    event.preventDefault(); // In MLflow's frame, following the link would load an empty page.
    document.getElementById(link.hash.slice(1)).scrollIntoView();
  };
  onhashchange = () => reveal(location.hash);
  reveal(location.hash);

  // For browsers that lack the stylesheet's ::details-content.
  let closed = [];
  onbeforeprint = () => {
    closed = [...document.querySelectorAll("details:not([open], .screen)")];
    for (const each of closed) each.open = true;
  };
  onafterprint = () => closed.forEach(each => { each.open = false; });
})();
