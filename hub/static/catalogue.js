"use strict";

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input")) return;
  event.preventDefault();
  document.querySelector("[role=search] [name=q]").select();
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches("#first-steps > summary")) return;
  const state = target.parentElement.open ? "closed" : "open"; // It has yet to toggle.
  document.cookie = `first_steps=${state}; max-age=31536000; path=/; samesite=lax`;
});
