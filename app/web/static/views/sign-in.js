import { form } from "../actions.js";
import { send } from "../api.js";
import { make, notice } from "../elements.js";
import { textField } from "../fields.js";
import { cleaned, setKey } from "../session.js";

const NOT_ACCEPTED = "This key was not accepted. Check it, or ask for a new one.";

export function signInView(reason) {
  const hint = "Whoever runs this service gives out keys. It is kept until you sign out or close Ergocert's last tab.";
  const secretField = textField("Your team's key", "key", hint, { type: "password", required: true, autofocus: true });

  async function signIn() {
    const secret = cleaned(secretField.control.value);
    await send("v1/team", { secret }).catch((error) => {
      throw error.status === 401 ? new Error(NOT_ACCEPTED) : error;
    });
    setKey(secret);
  }

  return [
    make("h1", {}, "Sign in"),
    reason && notice(reason),
    form({ id: "sign-in", submit: "Sign in", waiting: "Checking the key…", draft: null }, secretField, signIn),
  ];
}
