// By the copy event, since navigator.clipboard is refused in MLflow's frame and over plain HTTP.
for (const button of document.querySelectorAll(".copy button")) {
  const label = button.textContent, source = button.parentNode.previousElementSibling;
  button.onclick = () => {
    const fill = event => {
      event.preventDefault();
      event.clipboardData.setData("text/plain", button.dataset.text ?? source.innerText);
      if (!button.dataset.text) event.clipboardData.setData("text/html", source.innerHTML);
    };
    document.addEventListener("copy", fill);
    button.textContent = document.execCommand("copy") ? "Copied" : "The browser refused";
    document.removeEventListener("copy", fill);
    setTimeout(() => { button.textContent = label; }, 1500);
  };
}
