const search = document.getElementById("search");
const wantedStatus = document.getElementById("status");
const units = [...document.querySelectorAll(".unit")];

function filter() {
  const words = search.value.toLowerCase();
  for (const unit of units) {
    const hasStatus = !wantedStatus.value || unit.dataset.status === wantedStatus.value;
    unit.hidden = !(hasStatus && unit.textContent.toLowerCase().includes(words));
  }
  const shown = units.filter((unit) => !unit.hidden).length;
  document.getElementById("shown").value = `${shown} of ${units.length}`;
}

search.addEventListener("input", filter);
wantedStatus.addEventListener("input", filter);
filter();
