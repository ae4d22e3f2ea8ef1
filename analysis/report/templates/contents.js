(() => {
  const reveal = hash => {
    const part = document.getElementById(hash.slice(1))?.closest("details");
    if (part) part.open = true;
  };
  for (const link of document.querySelectorAll("nav a")) link.onclick = () => reveal(link.hash);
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
