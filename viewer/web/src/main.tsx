import { render } from 'preact';
import { App } from './app/app';

render(<App />, document.body.appendChild(document.createElement('div')));
